import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

interface Props {
  title: string;
  /** The text of the button that submits. */
  action: string;
  wide?: boolean;
  /** If it fails, the dialog stays and says why. */
  onSubmit: () => void | Promise<void>;
  onClose: () => void;
  children: ComponentChildren;
}

/** A modal form. */
export function Dialog({ title, action, wide, onSubmit, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [error, setError] = useState<Error>();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close(); // which hands the focus back

  function submit(event: Event) {
    event.preventDefault();
    (async () => onSubmit())().then(close, setError);
  }

  return (
    <dialog ref={dialog} class={wide ? "wide" : undefined} aria-label={title} onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <h2>{title}</h2>
        {children}
        {error && (
          <p class="notice error" role="alert">
            {error.message}
          </p>
        )}
        <div class="toolbar">
          <span class="spacer" />
          <button type="button" onClick={close}>
            Cancel
          </button>
          <button type="submit" class="primary">
            {action}
          </button>
        </div>
      </form>
    </dialog>
  );
}
