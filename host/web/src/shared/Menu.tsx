import type { ComponentChildren, ComponentProps } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon, type IconName } from "./Icon";
import { place } from "./place";

interface MenuProps {
  /** The name of the usual button, which shows three dots. */
  label?: string;
  /** Another content and class for the button. */
  face?: ComponentChildren;
  class?: string;
  children: ComponentChildren;
}

/** A button and its popover. The browser handles Escape, clicks outside and the order of focus. */
export function Menu({ label, face, class: style = "icon-button", children }: MenuProps) {
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const popover = useRef<HTMLDivElement>(null);
  const [open, setOpen] = useState(false);
  useLayoutEffect(() => {
    if (open && popover.current && button.current) place(popover.current, button.current);
  }, [open]);
  return (
    <>
      <button ref={button} type="button" class={style} popovertarget={id} aria-label={label}>
        {face ?? <Icon name="more" />}
      </button>
      <div ref={popover} id={id} class="menu" popover="auto" onToggle={(event) => setOpen(event.newState === "open")}>
        {open && children}
      </div>
    </>
  );
}

type MenuItemProps = ComponentProps<"button"> & { icon: IconName; onClick: () => void };

export function MenuItem({ icon, onClick, children, ...rest }: MenuItemProps) {
  function choose(event: Event) {
    (event.currentTarget as Element).closest<HTMLElement>("[popover]")?.hidePopover();
    onClick();
  }
  return (
    <button type="button" onClick={choose} {...rest}>
      <Icon name={icon} />
      {children}
    </button>
  );
}
