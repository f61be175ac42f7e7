/** Sorts names so that each comes after those that it needs. It leaves out any that is in a cycle, or after one. */
export function inOrder(needs: ReadonlyMap<string, readonly string[]>): string[] {
  const sorted = new Set<string>();
  for (let size = -1; size < sorted.size;) {
    size = sorted.size;
    for (const [name, others] of needs) if (others.every((other) => sorted.has(other))) sorted.add(name);
  }
  return [...sorted];
}
