import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Login, refusal, send, setLogin } from "../kit/api";
import { Segmented } from "../kit/controls";

function loginFrom(form: FormData): Login {
  const [name, password, token] = ["user", "password", "token"].map((field) => String(form.get(field) ?? ""));
  if (!name) return { name: "", authorization: `Bearer ${token?.trim()}` };
  const bytes = new TextEncoder().encode(`${name.trim()}:${password}`);
  return { name: name.trim(), authorization: `Basic ${btoa(String.fromCharCode(...bytes))}` };
}

export function SignIn() {
  const [method, setMethod] = useState<"password" | "token">("password");
  const [problem, setProblem] = useState("");
  const [busy, setBusy] = useState(false);
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => form.current?.querySelector("input")?.focus(), [method]);

  const submit = async (login: Login) => {
    setBusy(true);
    try {
      const response = await send("/api/v1/query?query=1", {}, login);
      // A 403 is for a known user, who may have the rights for other pages.
      if (!response.ok && response.status !== 403) throw await refusal(response);
      setLogin(login);
    } catch (error) {
      setProblem((error as Error).message);
    }
    setBusy(false);
  };

  return (
    <form
      ref={form}
      class="card stack sign-in"
      onSubmit={(event) => {
        event.preventDefault();
        void submit(loginFrom(new FormData(event.currentTarget)));
      }}
    >
      <h1>Sign in to Halite</h1>
      <Segmented
        label="Sign in with"
        options={{ password: "Password", token: "Token" }}
        value={method}
        onChange={setMethod}
      />
      {method === "password" && (
        <label class="field">
          User
          <input name="user" autocomplete="username" autocapitalize="off" required />
        </label>
      )}
      <label class="field" key={method}>
        {method === "password" ? "Password" : "Bearer token"}
        <input name={method} type="password" autocomplete="current-password" required />
      </label>
      {problem && (
        <p class="notice error" role="alert">
          {problem}
        </p>
      )}
      <button type="submit" class="primary" disabled={busy}>
        Sign in
      </button>
    </form>
  );
}
