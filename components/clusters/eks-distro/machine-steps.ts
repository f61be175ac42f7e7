import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import type { SshLogin } from '../../../lib/ssh/connection';
import { upload } from '../../../lib/ssh/session';
import { resetStep } from '../shared/steps/reset';
import { SCRIPTS } from './scripts';

export const machineReset = resetStep('Reset', SCRIPTS.reset, 'kubeadm reset');

interface UploadInputs {
  readonly login: SshLogin;
  readonly file: string;
  readonly to: string;
}

export const snapshotUpload: Lifecycle<UploadInputs> = {
  kind: 'Upload',
  notStored: ['login'],
  async create({ login, file, to }) {
    await upload(login, file, to);
    return {};
  },
};
