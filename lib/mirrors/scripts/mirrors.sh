#!/usr/bin/env bash
# Lets a machine's downloads go through the mirrors. machine.ts gives the values.
: "${MIRROR_CA?}"
declare -a APT_FROM APT_TO PROXY

through_proxy() (
  for variable in "${PROXY[@]}"; do export "${variable?}"; done
  # apt and curl know a domain as .corp.example, and not as *.corp.example.
  [[ -z ${no_proxy:-} ]] || no_proxy=${no_proxy//'*.'/.}${DIRECT_MIRRORS:+,$DIRECT_MIRRORS}
  "$@"
)

trust_mirror_ca() {
  doing "trust the mirrors' CA"
  local file=/usr/local/share/ca-certificates/proxmox-eksd.crt
  if [[ $MIRROR_CA ]]; then
    ! cmp --silent "$file" <(printf '%s' "$MIRROR_CA") || return 0
    write_file "$file.new" 644 "$MIRROR_CA"
    mv "$file.new" "$file"
    update-ca-certificates
  elif [[ -e $file ]]; then
    rm "$file"
    update-ca-certificates --fresh
  fi
}

# An edit of a VM's DNS settings or keys makes its next boot a new instance, for which cloud-init writes apt's sources
# anew. The first setting stops that on Ubuntu, and the second on Debian.
keep_apt_sources() {
  local file=/etc/cloud/cloud.cfg.d/99-keep-apt-sources.cfg
  if ((${#APT_FROM[@]} == 0)); then
    rm -f "$file"
  elif [[ -d ${file%/*} ]]; then
    write_file "$file" 644 $'apt: {preserve_sources_list: true, generate_mirrorlists: false}\n'
  fi
}

# Always from the image's own sources, so that a changed or removed mirror leaves no trace.
mirror_apt_sources() {
  doing "point apt at its mirror"
  local file original text i
  keep_apt_sources
  for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources} /etc/apt/mirrors/*; do
    original=$STATE/apt$file
    [[ -f $file && (${#APT_FROM[@]} -gt 0 || -e $original) ]] || continue
    [[ -e $original ]] || install -D -m 644 "$file" "$original"
    text=$(<"$original")
    # In two passes, or one mirror's URL could be rewritten by the next.
    for i in "${!APT_FROM[@]}"; do text=${text//"${APT_FROM[i]}"/"<mirror $i>"}; done
    for i in "${!APT_FROM[@]}"; do text=${text//"<mirror $i>"/"${APT_TO[i]}"}; done
    write_file "$file" 644 "$text"$'\n'
  done
}

# apt_install [APT_OPTION...] PACKAGE...
apt_install() {
  # DPkg::Lock::Timeout doesn't cover the lock on the package lists, which apt's daily timer takes after a boot.
  wait_for 300 "apt to update its package lists" through_proxy apt-get --quiet --error-on=any update
  through_proxy apt-get --quiet --yes --no-install-recommends -o DPkg::Lock::Timeout=600 install "$@"
}
