// Reads the secrets that hold one item for each registry, operator or chart.
import * as pulumi from '@pulumi/pulumi';
import { parseValues } from '../components/workloads/chart/section';
import { messageOf } from '../lib/retry';
import { isMapping } from '../lib/schema/normalize';
import type { SecretKey } from './schema';
import { sectionFrom } from './stack-file';

export function parsePasswords(key: SecretKey, example: string, text: string): Record<string, string> {
  const value = sectionFrom(text);
  // Only a short whole number is sure to read as it was typed.
  const isAsTyped = (password: unknown): boolean => typeof password !== 'number' || Number.isSafeInteger(password);
  if (typeof value !== 'object' || value === null || !Object.values(value).every(isAsTyped)) {
    const form = `a JSON object with each password in quotes, such as {"${example}": "…"}`;
    throw new pulumi.RunError(`${key} must be ${form}`);
  }
  return Object.fromEntries(
    Object.entries(value).map(([name, password]) => [name.trim().toLowerCase(), `${password}`]),
  );
}

export function passwordOf(key: SecretKey, name: string, text: string): string {
  const password = parsePasswords(key, name, text)[name];
  if (!password) throw new pulumi.RunError(`${key} has no entry for "${name}"; add one`);
  return password;
}

/** Reads the secret `chartValues`, which has the values of each chart under the name of its entry. */
export function parseChartValues(text: string): Record<string, Record<string, unknown> | undefined> {
  try {
    const entries = Object.entries(parseValues(text));
    if (!entries.every(([, values]) => isMapping(values))) throw new Error("has a value that is under no chart's name");
    return Object.fromEntries(
      entries.map(([name, values]) => [name.trim().toLowerCase(), values as Record<string, unknown>]),
    );
  } catch (error) {
    throw new pulumi.RunError(`chartValues ${messageOf(error)}; give it a form such as {"shop": {"password": "…"}}`);
  }
}
