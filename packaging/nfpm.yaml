# scripts/dist fills dist/stage, and sets ARCH and VERSION.
name: groupshare
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: The groupshare authors
license: Apache-2.0
description: |-
  Share the nodes that groups own in an HTCondor pool.
  The controller, its agents, and the commands for admins, owners and users.
suggests:
  - condor
contents:
  - {src: dist/stage/groupshare, dst: /usr/bin/groupshare, file_info: {mode: 0755}}
  - {dst: /etc/groupshare, type: dir, file_info: {mode: 0755}}
  - {dst: /etc/groupshare/conf.d, type: dir, file_info: {mode: 0755}}
  - {dst: /var/lib/groupshare, type: dir, file_info: {mode: 0750, owner: groupshare, group: groupshare}}
  - {src: packaging/groupshare.service, dst: /usr/lib/systemd/system/groupshare.service}
  - {src: packaging/groupshare.tmpfiles, dst: /usr/lib/tmpfiles.d/groupshare.conf}
  - {src: dist/stage/man/*, dst: /usr/share/man/man1/}
  - {src: dist/stage/bash, dst: /usr/share/bash-completion/completions/groupshare}
  - {src: dist/stage/fish, dst: /usr/share/fish/vendor_completions.d/groupshare.fish}
  - {src: dist/stage/zsh, dst: /usr/share/zsh/vendor-completions/_groupshare, packager: deb}
  - {src: dist/stage/zsh, dst: /usr/share/zsh/site-functions/_groupshare, packager: rpm}
  - {src: dist/stage/doc, dst: /usr/share/doc/groupshare, type: tree}
  - {src: dist/stage/share, dst: /usr/share/groupshare, type: tree}
scripts:
  preinstall: packaging/scripts/preinstall
  postinstall: packaging/scripts/postinstall
  preremove: packaging/scripts/preremove
overrides:
  deb:
    depends: [passwd]
  rpm:
    depends: [shadow-utils]
