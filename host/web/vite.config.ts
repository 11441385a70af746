import { readdirSync, readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vite";

/** PDF.js fetches these by name at run time, so the bundler cannot find them by itself. */
function pdfData(folders: Record<string, RegExp>): Plugin {
  return {
    name: "pdf-data",
    generateBundle() {
      for (const [folder, wanted] of Object.entries(folders)) {
        const from = `node_modules/pdfjs-dist/${folder}`;
        for (const name of readdirSync(from).filter((name) => wanted.test(name) || name.startsWith("LICENSE"))) {
          const source = readFileSync(`${from}/${name}`);
          this.emitFile({ type: "asset", fileName: `assets/pdf/${folder}/${name}`, source });
        }
      }
    },
  };
}

/** KaTeX lists each font in three formats, and every browser that runs these pages reads the smallest. */
const woff2Only: Plugin = {
  name: "woff2-only",
  enforce: "pre",
  transform: (css, id) => (id.endsWith("katex.min.css") ? css.replace(/,url\([^)]+\) format\([^)]+\)/g, "") : null),
};

const server = "http://127.0.0.1:8420";

export default defineConfig({
  plugins: [woff2Only, pdfData({ cmaps: /\.bcmap$/, wasm: /\.wasm$/, standard_fonts: /Symbol|Dingbats/ })],
  build: {
    outDir: "../citewell/api/static",
    emptyOutDir: true,
    license: { fileName: "assets/licenses.md" },
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    rolldownOptions: { input: ["index.html", "admin.html"] },
  },
  server: { proxy: { "/api": server, "/ws": { target: server, ws: true } } },
});
