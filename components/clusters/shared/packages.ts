import { type Script, scriptText } from '../../../lib/ssh/script';

/** Lists the packages that a distribution's `prepare` script installs if the image lacks them. See machine.sh. */
export function aptPackagesOf(prepare: Script): string[] {
  const [, entries = ''] = /^install_missing (.*)$/m.exec(scriptText(prepare, {})) ?? [];
  return [...entries.split(' ').map((entry) => entry.replace(/:.*/, '')), 'keepalived'];
}
