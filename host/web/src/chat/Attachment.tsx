import { api } from "../shared/api";
import { Icon } from "../shared/Icon";
import { strings } from "../shared/locale";
import { useLoad } from "../shared/useLoad";

const t = strings({ image: ["Attached image", "附带的图片"] });

export function Attachment({ id }: { id: string }) {
  const { value: url } = useLoad(
    async (left) => {
      const image = await api.blob(`/attachments/${id}`);
      left.throwIfAborted();
      const url = URL.createObjectURL(image);
      left.addEventListener("abort", () => URL.revokeObjectURL(url));
      return url;
    },
    [id],
  );
  return <span class="attachment">{url ? <img src={url} alt={t.image} /> : <Icon name="image" />}</span>;
}
