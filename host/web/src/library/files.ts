/** What systems and editors leave in a folder: dotfiles, Office's lock files and Windows' own. */
const CLUTTER = /^(\.|~\$|thumbs\.db$|desktop\.ini$|__MACOSX$)/i;

// Safari forgets a picker that is not in the page.
const picker = document.body.appendChild(
  Object.assign(document.createElement("input"), { type: "file", hidden: true }),
);

export function chooseFiles(kind: "file" | "files" | "folder", onFiles: (files: File[]) => void): void {
  const isWanted = (file: File) =>
    !file.webkitRelativePath
      .split("/")
      .slice(1)
      .some((name) => CLUTTER.test(name));
  Object.assign(picker, { value: "", multiple: kind !== "file", webkitdirectory: kind === "folder" });
  picker.onchange = () => onFiles([...(picker.files ?? [])].filter(isWanted));
  picker.click();
}

/** The dropped files, and those in dropped folders at any depth. */
export async function droppedFiles({ items }: DataTransfer): Promise<File[]> {
  // The items can be read only until the event's handler returns.
  const found = [...items].map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : (item.getAsFile() ?? []);
  });
  return (await Promise.all(found)).flat();
}

async function filesIn(entry: FileSystemEntry): Promise<File[]> {
  if (entry.isFile)
    return [await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject))];
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  // Each read gives a hundred entries at most.
  const read = () => new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
  const found: File[][] = [];
  for (let batch = await read(); batch.length > 0; batch = await read()) {
    found.push(...(await Promise.all(batch.filter(({ name }) => !CLUTTER.test(name)).map(filesIn))));
  }
  return found.flat();
}
