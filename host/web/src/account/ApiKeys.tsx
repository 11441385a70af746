import { useState } from "preact/hooks";
import { api } from "../shared/api";
import { CopyButton } from "../shared/CopyButton";
import { Dialog, FormDialog } from "../shared/Dialog";
import { Field, Form } from "../shared/Form";
import { IconButton } from "../shared/Icon";
import { formatDate, strings } from "../shared/locale";
import { Pending } from "../shared/Pending";
import { common } from "../shared/strings";
import { useLoad } from "../shared/useLoad";

interface Key {
  id: string;
  name: string;
  createdAt: string;
}

const t = strings({
  intro: ["A key lets a program search and ask as you.", "程序可以凭密钥以你的身份搜索和提问。"],
  name: ["Name of a new key", "新密钥的名称"],
  create: ["Create key", "创建密钥"],
  once: ["Copy this key now. It will not be shown again.", "请立即复制此密钥，它不会再次显示。"],
  revoke: [(name: string) => `Delete the key ${name}`, (name: string) => `删除密钥 ${name}`],
  revokeWarning: ["Programs that use this key will stop working.", "使用此密钥的程序将无法继续访问。"],
});

export function ApiKeys({ title, onClose }: { title: string; onClose: () => void }) {
  const [created, setCreated] = useState<Key & { key: string }>();
  const [doomed, setDoomed] = useState<Key>();
  const [deleted, setDeleted] = useState<string>();
  const { value: keys, problem } = useLoad(() => api.get<{ items: Key[] }>("/me/keys"), [created, deleted]);

  async function revoke({ id }: Key) {
    await api.delete(`/me/keys/${id}`);
    setDeleted(id);
    if (id === created?.id) setCreated(undefined);
  }

  return (
    <Dialog title={title} onClose={onClose}>
      <div class="stack">
        <p class="muted">{t.intro}</p>
        {!keys && <Pending problem={problem} />}
        {!!keys?.items.length && (
          <ul class="keys">
            {keys.items.map((key) => (
              <li key={key.id} class="row">
                <span class="ellipsis">{key.name}</span>
                <span class="muted">{formatDate(key.createdAt)}</span>
                <IconButton icon="trash" label={t.revoke(key.name)} onClick={() => setDoomed(key)} />
              </li>
            ))}
          </ul>
        )}
        {created && (
          <div class="notice accent new-key" role="status">
            <p>{t.once}</p>
            <code>{created.key}</code>
            <CopyButton text={created.key} />
          </div>
        )}
        <Form
          key={created?.id}
          action={t.create}
          onSubmit={async (values) => setCreated(await api.post("/me/keys", values))}
        >
          <Field label={t.name} name="name" autocomplete="off" required />
        </Form>
      </div>
      {doomed && (
        <FormDialog
          title={t.revoke(doomed.name)}
          action={common.delete}
          danger
          onClose={() => setDoomed(undefined)}
          onSubmit={() => revoke(doomed)}
        >
          <p>{t.revokeWarning}</p>
        </FormDialog>
      )}
    </Dialog>
  );
}
