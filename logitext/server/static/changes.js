import { ask } from "./dom.js";
export const showChanges = () => ask("Saved", [], ["Done"]);
