import { useState } from "preact/hooks";
import { api } from "../../shared/api";
import { FormDialog } from "../../shared/Dialog";
import { Field } from "../../shared/Form";
import { strings } from "../../shared/locale";
import { me, refreshMe, type User } from "../../shared/session";
import { common } from "../../shared/strings";
import { parseNumber } from "../form/scalars";
import { equal } from "../settings/json";

export const account = strings({
  add: ["Add user", "添加用户"],
  edit: [(name: string) => `Edit ${name}`, (name: string) => `编辑 ${name}`],
  role: ["Role", "角色"],
  user: ["User", "普通用户"],
  admin: ["Admin", "管理员"],
  orgTags: ["Org tags", "组织标签"],
  balance: ["Token balance", "token 余额"],
  unlimited: ["Unlimited", "不限"],
  disabled: ["Disabled", "已停用"],
  badBalance: ["The balance is a whole number, or empty for no limit.", "余额必须是整数；留空表示不限。"],
  newPassword: ["New password", "新密码"],
  keepPassword: ["Leave blank to keep it", "留空则不修改"],
  signsOut: [
    "A new password, or disabling, signs the user out everywhere.",
    "修改密码或停用账号后，该用户的所有登录都会失效。",
  ],
});

interface UserDialogProps {
  /** Absent for a new one. */
  user?: User;
  tags: string[];
  onSaved: (user: User) => void;
  onClose: () => void;
}

export function UserDialog({ user, tags, onSaved, onClose }: UserDialogProps) {
  const [orgTags, setOrgTags] = useState(user?.orgTags ?? []);
  const toggle = (tag: string) =>
    setOrgTags(orgTags.includes(tag) ? orgTags.filter((held) => held !== tag) : [...orgTags, tag]);

  async function save({ username, password, role, balance, disabled }: Record<string, string>) {
    if (user) {
      const tokenBalance = balance?.trim() ? parseNumber(balance) : null;
      if (tokenBalance !== null && !Number.isInteger(tokenBalance)) throw new Error(account.badBalance);
      // Only what was edited is sent: the balance may have been spent from since this was opened.
      const edited = Object.entries({ role, orgTags, tokenBalance, disabled: Boolean(disabled) }).filter(
        ([name, value]) => !equal(value, user[name as keyof User]),
      );
      onSaved(await api.patch(`/users/${user.id}`, { ...Object.fromEntries(edited), ...(password && { password }) }));
      if (user.id === me.value?.id) await refreshMe();
    } else {
      onSaved(await api.post("/users", { username: username?.trim(), password, role, orgTags }));
    }
  }

  return (
    <FormDialog
      title={user ? account.edit(user.username) : account.add}
      action={common.save}
      onSubmit={save}
      onClose={onClose}
    >
      {!user && (
        <>
          <Field label={common.username} name="username" autocomplete="off" autocapitalize="none" required />
          <Field label={common.password} name="password" type="password" autocomplete="new-password" required />
        </>
      )}
      <label class="field">
        <span>{account.role}</span>
        <select name="role">
          <option value="user">{account.user}</option>
          <option value="admin" selected={user?.role === "admin"}>
            {account.admin}
          </option>
        </select>
      </label>
      {tags.length > 0 && (
        <fieldset class="setting">
          <legend class="setting-label">{account.orgTags}</legend>
          <div class="checks">
            {tags.map((tag) => (
              <label key={tag} class="inline-check">
                <input type="checkbox" checked={orgTags.includes(tag)} onChange={() => toggle(tag)} />
                {tag}
              </label>
            ))}
          </div>
        </fieldset>
      )}
      {user && (
        <>
          <Field
            label={account.balance}
            name="balance"
            inputMode="numeric"
            autocomplete="off"
            placeholder={account.unlimited}
            defaultValue={user.tokenBalance?.toLocaleString("en") ?? ""}
          />
          <Field
            label={account.newPassword}
            name="password"
            type="password"
            autocomplete="new-password"
            placeholder={account.keepPassword}
          />
          <label class="inline-check">
            <input type="checkbox" name="disabled" defaultChecked={user.disabled} />
            {account.disabled}
          </label>
          <small class="muted">{account.signsOut}</small>
        </>
      )}
    </FormDialog>
  );
}
