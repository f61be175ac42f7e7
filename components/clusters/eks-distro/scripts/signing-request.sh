#!/usr/bin/env bash
# Judges a request for a kubelet's serving certificate. The caller defines `addresses_of NODE`.

# Kubernetes and openssl could read different names from several PEM blocks, or from several lists of extensions.
is_unambiguous() {
  [[ $(openssl req <<<"$1") == "$1" && $(openssl asn1parse <<<"$1" | grep -c ':Extension Request$') == 1 ]]
}

# Prints all of a request's extensions on one line, in lower case, and without the title of the only expected one.
requested_names() {
  local text only_extensions=no_header,no_version,no_subject,no_pubkey,no_attributes,no_sigdump
  text=$(openssl req -noout -text -reqopt "$only_extensions" <<<"$1" | tr -s ' \n' ' ')
  text=${text#" Requested Extensions: X509v3 Subject Alternative Name: "} text=${text% }
  echo "${text,,}"
}

# check_request NAME REQUEST USAGES USER fails, and prints why, unless the request is right.
check_request() {
  local node=${4#system%3Anode%3A} pem addresses address names name
  [[ $1 =~ ^csr-[a-z0-9]+$ && $4 =~ ^system%3Anode%3A[a-z0-9.-]+$ ]] || { echo "no kubelet made it" && return 1; }
  [[ $3 =~ ^%5Bdigital\+signature\+(key\+encipherment\+)?server\+auth%5D$ ]] ||
    { echo "it has other usages than a server's" && return 1; }
  pem=$(base64 --decode <<<"$2")
  is_unambiguous "$pem" || { echo "it is not encoded as a kubelet's is" && return 1; }
  [[ $(openssl req -noout -subject -nameopt RFC2253 <<<"$pem") == "subject=CN=system:node:$node,O=system:nodes" ]] ||
    { echo "its subject is not $node, which made it" && return 1; }

  addresses=$(addresses_of "$node") || { echo "the addresses of $node can't be read" && return 1; }
  [[ $addresses ]] || { echo "the stack has no node $node" && return 1; }
  local allowed=",dns:$node,"
  for address in $addresses; do allowed+="ip address:$address,"; done
  IFS=, read -ra names <<<"$(requested_names "$pem")"
  ((${#names[@]} > 0)) || { echo "it has no name" && return 1; }
  for name in "${names[@]}"; do
    [[ $allowed == *",${name# },"* ]] || { echo "the stack did not give \"${name# }\" to $node" && return 1; }
  done
}
