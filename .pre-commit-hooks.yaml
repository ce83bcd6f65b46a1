- id: skilldb-verify
  name: skilldb verify
  description: Fail if the repository's skills differ from skilldb.lock.
  entry: skilldb verify
  language: python
  pass_filenames: false
  always_run: true
- id: skilldb-doctor
  name: skilldb doctor
  description: Fail if a skill in the repository has an error.
  entry: skilldb --no-home doctor --all
  language: python
  pass_filenames: false
  always_run: true
