import { useState } from "preact/hooks";
import { FormDialog } from "../shared/Dialog";
import { Icon } from "../shared/Icon";
import { strings } from "../shared/locale";
import { common } from "../shared/strings";
import { chosenEffort, chosenModel, chosenTemplate, effort, model, models, templates } from "./state/choices";
import { current, edit } from "./state/conversations";

const t = strings({
  model: ["Model", "模型"],
  noModel: ["Passages only", "仅显示段落"],
  effort: ["Reasoning effort", "思考强度"],
  template: ["Prompt template", "提示词模板"],
  preview: ["What the model is told", "模型收到的指令"],
});

/** For efforts that the admin has not named. */
const EFFORTS: Record<string, string | undefined> = strings({
  "": ["Default effort", "默认思考"],
  off: ["No thinking", "不思考"],
  low: ["Low effort", "轻度思考"],
  medium: ["Medium effort", "中度思考"],
  high: ["High effort", "深度思考"],
  xhigh: ["Highest effort", "极深思考"],
  max: ["Maximum effort", "最大思考"],
});

export function Pickers() {
  const offered = models.value;
  const chosen = model.value;
  const efforts = [...(chosen?.defaultEffort ? [] : [{ id: "", name: "" }]), ...(chosen?.efforts ?? [])];
  return (
    <>
      {!!offered?.items.length && (
        <Picker
          label={t.model}
          value={chosen?.id ?? ""}
          options={offered.default ? offered.items : [{ id: "", name: t.noModel }, ...offered.items]}
          onPick={(id) => (chosenModel.value = id === offered.default ? "" : id)}
        />
      )}
      {chosen && chosen.efforts.length > 1 && (
        <Picker
          label={t.effort}
          value={effort.value ?? chosen.defaultEffort ?? ""}
          options={efforts.map(({ id, name }) => ({ id, name: (name === id && EFFORTS[id]) || name }))}
          onPick={(id) => (chosenEffort.value = id)}
        />
      )}
      {templates.value.length > 1 && <TemplatePicker />}
    </>
  );
}

interface PickerProps {
  label: string;
  value: string;
  options: { id: string; name: string }[];
  onPick: (id: string) => void;
}

function Picker({ label, value, options, onPick }: PickerProps) {
  return (
    <select
      class="picker"
      aria-label={label}
      title={label}
      value={value}
      onChange={(event) => onPick(event.currentTarget.value)}
    >
      {options.map(({ id, name }) => (
        <option key={id} value={id}>
          {name}
        </option>
      ))}
    </select>
  );
}

function TemplatePicker() {
  const [previewed, setPreviewed] = useState<string | null>(null);
  const conversation = current.value;
  const byId = (id?: string | null) => templates.value.find((one) => one.id === id) ?? templates.value[0];
  const chosen = byId(conversation ? conversation.template : chosenTemplate.value);

  async function choose({ template }: Record<string, string>) {
    if (conversation) await edit(conversation, { template });
    else chosenTemplate.value = template;
  }
  return (
    <>
      <button
        type="button"
        class="button quiet template"
        title={t.template}
        onClick={() => setPreviewed(chosen?.id ?? null)}
      >
        <Icon name="settings" />
        <span class="ellipsis">{chosen?.name}</span>
      </button>
      {previewed !== null && (
        <FormDialog wide title={t.template} action={common.save} onSubmit={choose} onClose={() => setPreviewed(null)}>
          <select
            name="template"
            aria-label={t.template}
            value={previewed}
            onChange={(event) => setPreviewed(event.currentTarget.value)}
          >
            {templates.value.map(({ id, name }) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
          </select>
          <label class="field">
            <span>{t.preview}</span>
            <textarea readOnly rows={14} value={byId(previewed)?.preview} />
          </label>
        </FormDialog>
      )}
    </>
  );
}
