# shellcheck shell=bash
# Shared by the scripts that pack programs as EKS Distro does.

# Usage: eks_archive FILE FOLDER GO_PACKAGE first|last
# Packs the programs in FOLDER with a licence tree, which comes first or last. The tree has a folder for each Go
# package, so one may have a program's name, and its files are executable.
eks_archive() {
  local file=$1 folder=$2 package=$3 licences=$4 programs members
  programs=("$folder"/*)
  programs=("${programs[@]/#$folder/.}")
  install -D -m 755 <(echo 'A placeholder for a licence.') "$folder/LICENSES/$package/LICENSE"
  echo 'A placeholder for the attributions.' >"$folder/ATTRIBUTION.txt"
  case $licences in
    first) members=(./LICENSES ./ATTRIBUTION.txt "${programs[@]}") ;;
    last) members=("${programs[@]}" ./ATTRIBUTION.txt ./LICENSES) ;;
  esac
  tar --create --use-compress-program 'gzip --fast' --file "$file" --directory "$folder" "${members[@]}"
}
