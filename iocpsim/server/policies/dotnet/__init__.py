"""The thread pools of .NET and of .NET Framework. docs/model.md gives each rule's source."""
