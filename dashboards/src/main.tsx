import "uplot/dist/uPlot.min.css";
import "./kit/kit.css";
import { render } from "preact";
import { App } from "./shell/app";

// A canvas does not wait for a font, nor draw again when it comes.
await document.fonts.load("1em Inter").catch(() => {});
render(<App />, document.body);
