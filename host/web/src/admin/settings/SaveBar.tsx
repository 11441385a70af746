import type { ComponentChildren } from "preact";
import { strings } from "../../shared/locale";
import { common } from "../../shared/strings";
import { toast } from "../../shared/Toasts";
import { Problem } from "../parts";
import type { Draft } from "./draft";
import { formatPath } from "./json";

const t = strings({
  saved: ["Saved, and in force.", "已保存并生效。"],
  unsaved: ["Unsaved changes", "有未保存的修改"],
  discard: ["Discard", "放弃修改"],
  refused: ["Not saved.", "未保存。"],
  merged: [
    "Someone else saved this section. Their changes are shown here, and yours are kept until you save.",
    "其他人刚保存了此配置。对方的修改已合并到这里，你的修改仍然保留，尚未保存。",
  ],
  clash: [
    (value: string) => `Saving replaces their value, ${value}`,
    (value: string) => `保存将覆盖对方的值：${value}`,
  ],
  unset: ["which is empty", "（空）"],
});

/** Enter in any field saves. */
export function DraftForm({ draft, children }: { draft: Draft; children: ComponentChildren }) {
  async function submit(event: Event) {
    event.preventDefault();
    if (!draft.isSaving.value && (await draft.save())) toast(t.saved);
  }
  return (
    <form class="stack" noValidate onSubmit={submit}>
      {children}
    </form>
  );
}

interface SaveBarProps {
  draft: Draft;
  /** Other buttons. */
  actions?: ComponentChildren;
  /** Shown above the buttons. */
  children?: ComponentChildren;
}

export function SaveBar({ draft, actions, children }: SaveBarProps) {
  const [refusal, clashes, isDirty] = [draft.refusal.value, draft.clashes.value, draft.isDirty.value];
  return (
    <div class="save-bar">
      {children}
      {clashes && isDirty && (
        <div class="notice warning lines" role="status">
          <p>{t.merged}</p>
          {clashes.map(({ path, theirs }) => (
            <p key={`${path}`}>
              <code>{formatPath(path)}</code> {t.clash(JSON.stringify(theirs)?.slice(0, 200) ?? t.unset)}
            </p>
          ))}
        </div>
      )}
      {refusal && (
        <Problem>
          <span>
            {t.refused} <code>{formatPath(refusal.path)}</code> {refusal.message}
          </span>
        </Problem>
      )}
      <div class="row wrap">
        {actions}
        <span class="grow muted save-state">{isDirty && t.unsaved}</span>
        {isDirty && (
          <button type="button" class="button quiet" onClick={() => draft.discard()}>
            {t.discard}
          </button>
        )}
        <button type="submit" class="button primary" aria-disabled={draft.isSaving.value}>
          {common.save}
        </button>
      </div>
    </div>
  );
}
