# Run through scripts/release/release.sh. Checked with GoReleaser 2.11.2.
version: 2
project_name: packetflow

env:
  - CGO_ENABLED=0

# These work in .manual, because dist must still be empty after them.
before:
  hooks:
    - go build -trimpath -ldflags="-s -w" -o .manual/ ./cmd/packetflow ./scripts/release/manual
    - .manual/manual .manual/packetflow .manual

builds:
  - id: packetflow
    main: ./cmd/packetflow
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64] # archives
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

  # Every archive holds every agent and every deputy, since the computer may be of any platform.
  - id: agent
    main: ./cmd/packetflow-agent
    binary: agents/packetflow-agent-{{ .Os }}-{{ .Arch }}
    no_unique_dist_dir: true
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    flags: [-trimpath]
    # These keep it small, as in internal/buildflags.
    tags: [nethttpomithttp2]
    gcflags: [all=-l, runtime=, internal/...=, regexp/...=]
    ldflags: ["-s -w -funcalign=4"]
    mod_timestamp: "{{ .CommitTimestamp }}"

  - id: deputy
    main: ./cmd/packetflow-deputy
    binary: deputies/packetflow-deputy-{{ .Os }}-{{ .Arch }}
    no_unique_dist_dir: true
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64] # deputies
    flags: [-trimpath]
    ldflags: ["-s -w"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - ids: [packetflow]
    wrap_in_directory: true
    builds_info: &owner { owner: root, group: root }
    files:
      - { src: dist/agents/*, strip_parent: true, info: *owner }
      - { src: dist/deputies/*, strip_parent: true, info: *owner }
      - { src: ".manual/*.1", dst: man/man1, strip_parent: true, info: *owner }
      - { src: ".manual/completions/*", dst: completions, strip_parent: true, info: *owner }
      - { src: docs/*, info: *owner }
      - { src: README*, info: *owner }
      - { src: LICENSE*, info: *owner }

checksum:
  name_template: checksums.txt

release:
  disable: true

changelog:
  disable: true
