import { z } from 'zod';
import { lowerCase } from '../../lib/schema/fields';

/** The keys that say when an entry of `charts` or `operators` is installed. */
export const orderKeys = {
  /**
   * The entries of `charts` or `operators` that must be ready before this one is installed, and that are removed after
   * it. Write `charts.NAME` or `operators.NAME` if both sections have the name.
   */
  after: z.array(lowerCase(/^((charts|operators)\.)?[a-z0-9-]+$/, "an entry's name")).default([]),
};
