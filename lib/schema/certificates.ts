import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Problem } from './problems';
import { projectPath } from './project';

/** A PEM file's certificates, written anew so that line ends and comments make no difference. */
export function certificatesIn(file: string | undefined): string {
  const blocks =
    file && readFileSync(projectPath(file), 'utf8').match(/-----BEGIN CERTIFICATE[^]+?END CERTIFICATE-----/g);
  return (blocks || []).map((block) => new X509Certificate(block).toString()).join('');
}

export function* certificateRule(path: string, file: string | undefined): Iterable<Problem> {
  if (file && !holdsCertificates(file))
    yield { path, message: 'holds no readable certificate; save it as PEM, in UTF-8' };
}

function holdsCertificates(file: string): boolean {
  try {
    return certificatesIn(file) !== '';
  } catch {
    return false;
  }
}
