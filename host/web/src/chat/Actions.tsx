import type { Signal } from "@preact/signals";
import { useState } from "preact/hooks";
import { api } from "../shared/api";
import { CopyButton } from "../shared/CopyButton";
import { FormDialog } from "../shared/Dialog";
import { Field } from "../shared/Form";
import { IconButton } from "../shared/Icon";
import { strings } from "../shared/locale";
import { report } from "../shared/Toasts";
import { askAgain } from "./state/asking";
import { models } from "./state/choices";
import { draftOf } from "./state/draft";
import { change, type Turn } from "./state/turn";

const t = strings({
  like: ["Good answer", "回答得好"],
  dislike: ["Bad answer", "回答得不好"],
  regenerate: ["Regenerate", "重新生成"],
  reword: ["Edit the question", "修改问题"],
  question: ["Question", "问题"],
  reason: ["What was wrong? (optional)", "哪里不好？（选填）"],
  reasonUse: [
    "This guides your next answers. Admins can read it, with the question and the answer.",
    "这会用于改进之后给你的回答。管理员可以看到它以及对应的问答。",
  ],
  send: ["Send", "发送"],
});

export function Actions({ turn, last }: { turn: Signal<Turn>; last: boolean }) {
  const [dialog, setDialog] = useState<"dislike" | "reword" | null>(null);
  const { generationId, conversationId, question, answer, rating, model } = turn.value;
  const close = () => setDialog(null);

  async function rate(rating: "up" | "down", reason?: string) {
    await api.post(`/generations/${generationId}/feedback`, { rating, reason: reason || undefined });
    change(turn, { rating });
  }

  function reword({ text = "" }: Record<string, string>) {
    askAgain(turn.peek(), text).then((taken) => taken || draftOf(conversationId).restore({ text, attachments: [] }));
  }

  return (
    <div class="actions">
      {answer && <CopyButton text={answer} />}
      <IconButton
        icon="thumbUp"
        label={t.like}
        aria-pressed={rating === "up"}
        onClick={() => rate("up").catch(report)}
      />
      <IconButton
        icon="thumbDown"
        label={t.dislike}
        aria-pressed={rating === "down"}
        onClick={() => setDialog("dislike")}
      />
      {last && <IconButton icon="refresh" label={t.regenerate} onClick={() => askAgain(turn.peek())} />}
      {last && <IconButton icon="edit" label={t.reword} onClick={() => setDialog("reword")} />}
      <span class="muted ellipsis">{models.value?.items.find(({ id }) => id === model)?.name ?? model}</span>
      {dialog === "dislike" && (
        <FormDialog title={t.dislike} action={t.send} onClose={close} onSubmit={({ reason }) => rate("down", reason)}>
          <Field label={t.reason} name="reason" autocomplete="off" />
          <p class="muted">{t.reasonUse}</p>
        </FormDialog>
      )}
      {dialog === "reword" && (
        <FormDialog wide title={t.reword} action={t.send} onClose={close} onSubmit={reword}>
          <textarea name="text" aria-label={t.question} rows={5} defaultValue={question} required />
        </FormDialog>
      )}
    </div>
  );
}
