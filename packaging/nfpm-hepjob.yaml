name: groupshare-hepjob
arch: all
version: ${VERSION}
section: admin
maintainer: The groupshare authors
license: Apache-2.0
description: |-
  HepJob's command names for groupshare.
  They let scripts that call hep_sub, hep_q and the like keep working.
depends:
  - groupshare
contents:
  - {src: groupshare, dst: /usr/bin/hep_sub, type: symlink}
  - {src: groupshare, dst: /usr/bin/hep_q, type: symlink}
  - {src: groupshare, dst: /usr/bin/hep_rm, type: symlink}
  - {src: groupshare, dst: /usr/bin/hep_release, type: symlink}
  - {src: groupshare, dst: /usr/bin/hep_edit, type: symlink}
  - {src: groupshare, dst: /usr/bin/hep_clus, type: symlink}
