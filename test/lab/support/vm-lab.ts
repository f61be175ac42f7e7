// Gives a scenario a lab of its own, beside that of the others. Import it first: the lab reads the variable as it loads.
import { homedir } from 'node:os';
import { join } from 'node:path';

process.env.XDG_STATE_HOME = join(process.env.XDG_STATE_HOME || join(homedir(), '.local/state'), 'real-vms');
