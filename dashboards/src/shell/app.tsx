import "./shell.css";
import { useEffect } from "preact/hooks";
import { session, setLogin } from "../kit/api";
import { IconButton } from "../kit/controls";
import { href, useRoute } from "../kit/route";
import { Empty } from "../kit/states";
import { useStore } from "../kit/store";
import { chooseTheme, useTheme } from "../kit/theme";
import { CardinalityPage } from "../pages/cardinality";
import { DashboardsPage } from "../pages/dashboards";
import { ExplorePage } from "../pages/explore";
import { RegionsPage } from "../pages/regions";
import { SignIn } from "./sign-in";

const pages = [
  { id: "explore", title: "Explore", Page: ExplorePage },
  { id: "dashboards", title: "Dashboards", Page: DashboardsPage },
  { id: "regions", title: "Regions", Page: RegionsPage },
  { id: "cardinality", title: "Cardinality", Page: CardinalityPage },
];

export function App() {
  const route = useRoute();
  const { login, challenged } = useStore(session);
  const otherTheme = useTheme() === "dark" ? "light" : "dark";
  const current = pages.find(({ id }) => id === route.page.split("/")[0]);
  const Page = challenged ? SignIn : (current?.Page ?? NotFound);

  useEffect(() => {
    document.title = current ? `${current.title} · Halite` : "Halite";
  }, [current]);

  return (
    <>
      <header class="masthead">
        <a class="brand" href={href("explore")}>
          <img src="icon.svg" alt="" width="24" height="24" />
          Halite
        </a>
        <nav aria-label="Pages">
          {pages.map(({ id, title }) => (
            <a key={id} href={href(id)} aria-current={id === current?.id ? "page" : undefined}>
              {title}
            </a>
          ))}
        </nav>
        <span class="spacer" />
        {login && (
          <>
            <span class="muted">{login.name}</span>
            <button type="button" name="sign-out" onClick={() => setLogin()}>
              Sign out
            </button>
          </>
        )}
        <IconButton
          icon={otherTheme === "dark" ? "moon" : "sun"}
          label={`Use the ${otherTheme} theme`}
          onClick={() => chooseTheme(otherTheme)}
        />
      </header>
      <main class="page">
        <Page />
      </main>
    </>
  );
}

function NotFound() {
  return (
    <Empty title="There is no such page">
      <a href={href("explore")}>Go to Explore</a>
    </Empty>
  );
}
