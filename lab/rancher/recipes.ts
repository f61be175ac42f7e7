import { join } from 'node:path';
import type { Recipe } from '../cache/recipe';

export const AGENT_IMAGE = 'rancher/rancher-agent:v2.15.0';

export const rancherAgent: Recipe = {
  name: 'rancher-agent',
  title: "the stand-in for Rancher's agent",
  script: join(__dirname, 'build-agent.sh'),
  args: ['../toolchain/go.sh', 'agent'].map((path) => ({ source: join(__dirname, path) })),
};
