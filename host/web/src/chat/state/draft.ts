import { signal } from "@preact/signals";
import { api } from "../../shared/api";
import { strings } from "../../shared/locale";
import { report } from "../../shared/Toasts";

const MOST_IMAGES = 10;

const t = strings({
  tooManyImages: [`A question can have ${MOST_IMAGES} images at most.`, `一个问题最多附带 ${MOST_IMAGES} 张图片。`],
});

/** What has been typed and attached in one conversation, and not yet asked. */
export class Draft {
  readonly text = signal("");
  readonly attachments = signal<string[]>([]);
  readonly uploading = signal(0);
  readonly problem = signal("");

  async attach(image: File): Promise<void> {
    if (this.attachments.peek().length + this.uploading.peek() >= MOST_IMAGES) return report(t.tooManyImages);
    const form = new FormData();
    form.set("file", image);
    this.uploading.value++;
    try {
      const { id } = await api.post<{ id: string }>("/attachments", form);
      this.attachments.value = [...new Set([...this.attachments.peek(), id])];
    } catch (error) {
      report(error);
    }
    this.uploading.value--;
  }

  take(): { text: string; attachments: string[] } {
    const taken = { text: this.text.peek().trim(), attachments: this.attachments.peek() };
    this.text.value = "";
    this.attachments.value = [];
    return taken;
  }

  /** Takes back a question that was refused, keeping whatever has been typed since. */
  restore({ text, attachments }: ReturnType<Draft["take"]>): void {
    this.text.value = [text, this.text.peek()].filter(Boolean).join("\n\n");
    this.attachments.value = [...new Set([...attachments, ...this.attachments.peek()])];
  }
}

const drafts = new Map<string, Draft>();

export function draftOf(conversationId: string): Draft {
  const draft = drafts.get(conversationId) ?? new Draft();
  drafts.set(conversationId, draft);
  return draft;
}
