import { mount } from "../shared/mount";
import { Preferences } from "../shared/Preferences";

mount(Preferences);
