import { common } from "./strings";

/** Stands in for what is still loading, or says why it never will. */
export function Pending({ problem }: { problem?: string }) {
  return (
    <div class="pending">
      {problem ? (
        <p class="notice danger" role="alert">
          {problem}
        </p>
      ) : (
        <span class="spinner" role="status" aria-label={common.loading} />
      )}
    </div>
  );
}
