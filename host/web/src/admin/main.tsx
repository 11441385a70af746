import { mount } from "../shared/mount";
import { App } from "./App";
import "./styles/layout.css";
import "./styles/form.css";
import "./styles/pages.css";

mount(App);
