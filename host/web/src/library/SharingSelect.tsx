import { strings } from "../shared/locale";
import { me } from "../shared/session";
import type { Sharing } from "./documents";

const t = strings({
  private: ["Only me", "仅自己"],
  public: ["Everyone", "所有人"],
  org: [(tag: string) => `Group: ${tag}`, (tag: string) => `组织：${tag}`],
});

export function audienceOf({ visibility, orgTag }: Sharing): string {
  return visibility === "org" ? t.org(orgTag ?? "") : t[visibility];
}

interface SharingSelectProps {
  label: string;
  value: Sharing;
  onChange: (sharing: Sharing) => void;
}

export function SharingSelect({ label, value, onChange }: SharingSelectProps) {
  // The owner may have lost the tag that a document is still shared with.
  const tags = new Set([...(me.value?.orgTags ?? []), ...(value.visibility === "org" ? [value.orgTag] : [])]);
  const options: Sharing[] = [
    { visibility: "private" },
    ...[...tags].map((orgTag) => ({ visibility: "org" as const, orgTag })),
    { visibility: "public" },
  ];
  return (
    <select
      aria-label={label}
      value={audienceOf(value)}
      onChange={(event) => onChange(options[event.currentTarget.selectedIndex] ?? value)}
    >
      {options.map(audienceOf).map((audience) => (
        <option key={audience} value={audience}>
          {audience}
        </option>
      ))}
    </select>
  );
}
