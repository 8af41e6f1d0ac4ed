# Gives apt a private list of sources, so that a script can download what the machine's own list does not offer.
# Nothing is installed, and the machine's lists stay as they are.

# Usage: use_mirror deb|deb-src RELEASE FOLDER
# Afterwards, `mirror_apt` is apt-get for that release. FOLDER is an empty folder for apt's files.
use_mirror() {
  local type=$1 release=$2 folder=$3 mirror
  # shellcheck disable=SC2016 # the fields are apt's
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  [[ -n $mirror ]] || { echo "apt knows no Debian mirror; run apt-get update" >&2 && return 1; }
  mkdir -p "$folder/lists/partial"
  echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $release main" >"$folder/sources.list"
  mirror_options=(-qq -o Dir::Etc::SourceList="$folder/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$folder/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$folder"
    -o Acquire::Languages=none -o APT::Sandbox::User=root)
  mirror_apt update --error-on=any
}

mirror_apt() {
  apt-get "${mirror_options[@]}" "$@"
}
