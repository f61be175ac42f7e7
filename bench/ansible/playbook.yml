# The work of one `pulumi up`, the Ansible way. Each node script is one task, where a real playbook would have dozens.
- name: Make the templates
  hosts: proxmox
  gather_facts: false
  tasks: &call_proxmox
    - name: Call Proxmox
      delegate_to: localhost
      ansible.builtin.command:
        argv: ['{{ playbook_dir }}/call-proxmox.sh', '{{ item.method }}', '{{ item.path }}']
        stdin: '{{ item.form }}'
        stdin_add_newline: false
      loop: '{{ calls }}'

- name: Clone the VMs, one at a time on each of the three storages
  hosts: control_plane:worker
  serial: 3
  gather_facts: false
  tasks: *call_proxmox

- name: Prepare the nodes
  hosts: nodes
  gather_facts: false
  tasks:
    - name: Wait for SSH
      ansible.builtin.wait_for_connection:
    - name: Run the scripts
      ansible.builtin.shell: &script
        cmd: '{{ scripts[item].line }}'
        stdin: '{{ scripts[item].stdin }}'
      loop: [contact, guest, inspect, prepare]
    - name: Found the cluster
      ansible.builtin.shell: *script
      loop: [init]
      when: item in scripts
    - name: Make the join token
      delegate_to: localhost
      ansible.builtin.command: { cmd: kubectl create --filename -, stdin: '{{ token_secret | to_json }}' }

- name: Join the control planes
  hosts: control_plane
  serial: 1
  gather_facts: false
  tasks: &join
    - name: Join
      ansible.builtin.shell: *script
      loop: [join]

- name: Join the workers
  hosts: worker
  gather_facts: false
  tasks: *join

- name: Put the nodes in service
  hosts: nodes
  gather_facts: false
  tasks:
    - name: Install the timers
      ansible.builtin.shell: *script
      loop: [timers]
      when: item in scripts
    - name: Label the node and revoke its token
      delegate_to: localhost
      ansible.builtin.shell:
        cmd: >-
          kubectl patch node {{ inventory_hostname }} --type merge --patch {{ marks | to_json | quote }} &&
          kubectl delete secret {{ token_secret.metadata.name }} --namespace kube-system
    - name: Wait until all are Ready
      delegate_to: localhost
      run_once: true
      ansible.builtin.command: kubectl wait nodes --all --for condition=Ready --timeout 300s
