import { useState } from "preact/hooks";
import { IconButton } from "./Icon";
import { common } from "./strings";
import { report } from "./Toasts";

async function copy(text: string): Promise<void> {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page served over plain HTTP has no clipboard API.
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

export function CopyButton({ text }: { text: string }) {
  const [copied, setCopied] = useState(false);
  function confirm() {
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  return (
    <IconButton
      icon={copied ? "check" : "copy"}
      label={copied ? common.copied : common.copy}
      onClick={() => copy(text).then(confirm, report)}
    />
  );
}
