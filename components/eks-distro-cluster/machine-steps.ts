import type { Lifecycle } from '../core/lifecycle';
import { messageOf } from '../core/wait';
import type { SshLogin } from '../ssh/connection';
import { runScript, upload } from '../ssh/session';
import { SCRIPTS } from './scripts';

interface ResetInputs {
  readonly name: string;
  readonly address: string;
  readonly login: SshLogin;
}

/** For a machine that is not deleted with its node. One that doesn't answer must not stop a removal or a destroy. */
export const machineReset: Lifecycle<ResetInputs> = {
  kind: 'Reset',
  async delete({ name, address, login }) {
    await runScript(name, login, SCRIPTS.reset, { ADDRESS: address }).catch((error: unknown) => {
      console.warn(`${name} was not reset (${messageOf(error)}); run "kubeadm reset" on it before you use it again.`);
    });
  },
};

interface UploadInputs {
  readonly login: SshLogin;
  readonly file: string;
  readonly to: string;
}

export const snapshotUpload: Lifecycle<UploadInputs> = {
  kind: 'Upload',
  transient: ['login'],
  async create({ login, file, to }) {
    await upload(login, file, to);
    return {};
  },
};
