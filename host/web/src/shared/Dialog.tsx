import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Form, type FormProps } from "./Form";
import { IconButton } from "./Icon";
import { common } from "./strings";

interface DialogProps {
  title: string;
  wide?: boolean;
  onClose: () => void;
  children?: ComponentChildren;
}

/** A modal that is open for as long as it is rendered. */
export function Dialog({ title, wide, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing, unlike removal, hands the focus back.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} class={wide ? "dialog wide" : "dialog"} aria-labelledby={titleId} onClose={onClose}>
      <h2 id={titleId}>{title}</h2>
      {children}
      <IconButton icon="close" label={common.close} onClick={onClose} />
    </dialog>
  );
}

/** A form in a dialog, which closes once the submission succeeds. */
export function FormDialog({ title, wide, onClose, onSubmit, ...form }: DialogProps & FormProps) {
  async function submit(values: Record<string, string>) {
    await onSubmit(values);
    onClose();
  }
  return (
    <Dialog title={title} wide={wide} onClose={onClose}>
      <Form {...form} onSubmit={submit} onCancel={onClose} />
    </Dialog>
  );
}
