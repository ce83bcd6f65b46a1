"""The disk: the walk below a source, stamps, the files of a skill, inotify and parallel work."""
