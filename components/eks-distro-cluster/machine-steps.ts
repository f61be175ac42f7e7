import { resetStep } from '../cluster/reset';
import type { Lifecycle } from '../core/lifecycle';
import type { SshLogin } from '../ssh/connection';
import { upload } from '../ssh/session';
import { SCRIPTS } from './scripts';

export const machineReset = resetStep('Reset', SCRIPTS.reset, 'kubeadm reset');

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
