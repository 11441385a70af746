import { useState } from "preact/hooks";
import { api, token } from "../shared/api";
import { FormDialog } from "../shared/Dialog";
import { Field } from "../shared/Form";
import { formatNumber, strings } from "../shared/locale";
import { Menu, MenuItem } from "../shared/Menu";
import { Preferences } from "../shared/Preferences";
import { me, signOut } from "../shared/session";
import { common } from "../shared/strings";
import { toast } from "../shared/Toasts";
import { ApiKeys } from "./ApiKeys";
import "./account.css";

const t = strings({
  balance: [(count: string) => `${count} tokens left`, (count: string) => `剩余 ${count} token`],
  admin: ["Administration", "管理后台"],
  keys: ["API keys", "API 密钥"],
  changePassword: ["Change password", "修改密码"],
  current: ["Current password", "当前密码"],
  next: ["New password", "新密码"],
  changed: ["The password is changed, and other devices are signed out.", "密码已修改，其他设备已退出登录。"],
});

export function AccountMenu() {
  const [dialog, setDialog] = useState<"password" | "keys" | null>(null);
  if (!me.value) return null;
  const { username, role, tokenBalance } = me.value;
  const close = () => setDialog(null);

  async function changePassword(values: Record<string, string>) {
    token.value = (await api.put<{ token: string }>("/me/password", values)).token;
    toast(t.changed);
  }

  const face = (
    <>
      <span class="avatar" aria-hidden="true">
        {[...username][0]}
      </span>
      <span class="ellipsis">
        {username}
        {tokenBalance !== null && <small class="muted">{t.balance(formatNumber(tokenBalance))}</small>}
      </span>
    </>
  );
  return (
    <div class="account">
      <Menu class="account-button" face={face}>
        <Preferences />
        {role === "admin" && (
          <MenuItem icon="settings" onClick={() => location.assign("/admin")}>
            {t.admin}
          </MenuItem>
        )}
        <MenuItem icon="key" onClick={() => setDialog("keys")}>
          {t.keys}
        </MenuItem>
        <MenuItem icon="lock" onClick={() => setDialog("password")}>
          {t.changePassword}
        </MenuItem>
        <MenuItem icon="signOut" onClick={signOut}>
          {common.signOut}
        </MenuItem>
      </Menu>
      {dialog === "keys" && <ApiKeys title={t.keys} onClose={close} />}
      {dialog === "password" && (
        <FormDialog title={t.changePassword} action={common.save} onClose={close} onSubmit={changePassword}>
          <Field label={t.current} name="current" type="password" autocomplete="current-password" required />
          <Field label={t.next} name="password" type="password" autocomplete="new-password" required />
        </FormDialog>
      )}
    </div>
  );
}
