import { type ComponentType, render } from "preact";
import { Gate } from "./Gate";
import { Toasts } from "./Toasts";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/surfaces.css";

/** Starts a page, behind the sign-in gate. */
export function mount(Page: ComponentType): void {
  render(
    <>
      <Gate Page={Page} />
      <Toasts />
    </>,
    document.getElementById("app") as HTMLElement,
  );
}
