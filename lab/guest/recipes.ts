import { join } from 'node:path';
import type { Recipe } from '../cache/recipe';

export const debian: Recipe = {
  name: 'debian',
  title: 'Debian 13',
  script: join(__dirname, 'build-debian.sh'),
  args: [],
};

/** The containers and the real VMs share these files. */
export const cloudImage = { source: join(__dirname, 'cloud-image') };

export const guestImage: Recipe = {
  name: 'guest-image',
  title: "the VMs' root file system",
  script: join(__dirname, 'build-image.sh'),
  args: [debian, cloudImage, { source: join(__dirname, 'files') }],
};
