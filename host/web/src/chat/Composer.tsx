import { useLayoutEffect, useRef } from "preact/hooks";
import { chooseFiles } from "../library/files";
import { UploadStatus } from "../library/UploadStatus";
import { upload } from "../library/uploads";
import { Icon, IconButton } from "../shared/Icon";
import { strings } from "../shared/locale";
import { Attachment } from "./Attachment";
import { askDraft } from "./state/asking";
import { model } from "./state/choices";
import { type Draft, draftOf } from "./state/draft";
import { stop } from "./state/generations";
import { openId } from "./state/route";
import { awaited } from "./state/thread";

const IMAGE = /^image\/(png|jpeg|gif|webp)$/;
/** Safari ends a composition before the Enter that ends it, which then has only this code to tell it apart. */
const IME_KEY_CODE = 229;
const touch = matchMedia("(pointer: coarse)");

const t = strings({
  question: ["Question", "问题"],
  placeholder: ["Ask about your documents", "就你的文档提问"],
  add: ["Add images or documents", "添加图片或文档"],
  removeImage: ["Remove the image", "移除图片"],
  send: ["Send", "发送"],
  stop: ["Stop", "停止"],
  blind: ["This model cannot see images.", "当前模型无法查看图片。"],
});

/** Images go with the question, and other files to the library, as private documents. */
export function addFiles(files: File[]): void {
  for (const file of files) if (IMAGE.test(file.type)) draftOf(openId.peek()).attach(file);
  upload(files.filter((file) => !IMAGE.test(file.type)));
}

export function Composer() {
  const draft = draftOf(openId.value);
  const text = draft.text.value;
  const answering = awaited.value;
  const ready = !answering && (text.trim() !== "" || draft.attachments.value.length > 0) && draft.uploading.value === 0;
  const input = useRef<HTMLTextAreaElement>(null);

  // On a phone, the focus would bring the keyboard up over the conversation.
  const focus = () => void (touch.matches || input.current?.focus());
  useLayoutEffect(focus, [draft]);
  useLayoutEffect(() => {
    const element = input.current as HTMLElement;
    if (CSS.supports("field-sizing", "content")) return;
    element.style.height = "auto";
    element.style.height = `${element.scrollHeight}px`;
  }, [text]);

  function onKeyDown(event: KeyboardEvent) {
    if (event.isComposing || event.keyCode === IME_KEY_CODE) return;
    if (event.key !== "Enter" || event.shiftKey || touch.matches) return;
    event.preventDefault();
    if (ready) askDraft();
  }

  function onPaste(event: ClipboardEvent) {
    const images = [...(event.clipboardData?.files ?? [])].filter((file) => IMAGE.test(file.type));
    // Word and Excel put a picture of the copied text beside the text itself.
    const { types = [] } = event.clipboardData ?? {};
    if (images.length === 0 || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    addFiles(images);
  }

  function onPress() {
    if (answering) stop(answering);
    else askDraft();
    focus();
  }

  return (
    <div class="composer-area">
      <UploadStatus />
      {draft.problem.value && (
        <p class="notice danger" role="alert">
          <Icon name="alert" />
          {draft.problem.value}
        </p>
      )}
      <div class="composer">
        <Images draft={draft} />
        <IconButton icon="plus" label={t.add} onClick={() => chooseFiles("files", addFiles)} />
        <textarea
          ref={input}
          rows={1}
          aria-label={t.question}
          placeholder={t.placeholder}
          value={text}
          onInput={(event) => (draft.text.value = event.currentTarget.value)}
          onKeyDown={onKeyDown}
          onPaste={onPaste}
        />
        <IconButton
          class={answering ? "send stop" : "send"}
          icon={answering ? "stop" : "arrowUp"}
          label={answering ? t.stop : t.send}
          disabled={!answering && !ready}
          onClick={onPress}
        />
      </div>
    </div>
  );
}

function Images({ draft: { attachments, uploading } }: { draft: Draft }) {
  if (attachments.value.length + uploading.value === 0) return null;
  const remove = (id: string) => (attachments.value = attachments.value.filter((other) => other !== id));
  return (
    <div class="draft-images">
      {attachments.value.map((id) => (
        <span key={id} class="draft-image">
          <Attachment id={id} />
          <IconButton icon="close" label={t.removeImage} onClick={() => remove(id)} />
        </span>
      ))}
      {uploading.value > 0 && <span class="spinner" />}
      {!model.value?.multimodal && <span class="badge warning">{t.blind}</span>}
    </div>
  );
}
