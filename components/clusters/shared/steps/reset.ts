import { StepKind } from '../../../../lib/contracts/steps';
import type { Lifecycle } from '../../../../lib/pulumi/lifecycle';
import { messageOf } from '../../../../lib/retry';
import type { SshLogin } from '../../../../lib/ssh/connection';
import type { Script } from '../../../../lib/ssh/script';
import { runScript } from '../../../../lib/ssh/session';

export interface ResetInputs {
  readonly name: string;
  readonly address: string;
  readonly login: SshLogin;
}

/**
 * Returns a step whose deletion cleans a machine that outlives its node. It only warns if the machine doesn't answer,
 * so that a dead machine blocks no removal and no destroy.
 */
export const resetStep = (kind: StepKind, script: Script, manualCommand: string): Lifecycle<ResetInputs> => ({
  kind,
  async delete({ name, address, login }) {
    await runScript(name, login, script, { ADDRESS: address }).catch((error: unknown) => {
      console.warn(
        `${name} was not reset (${messageOf(error)}); run "${manualCommand}" on it before you use it again.`,
      );
    });
  },
});
