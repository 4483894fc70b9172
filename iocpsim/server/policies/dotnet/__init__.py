"""The portable thread pool of .NET 6 and later. docs/model.md gives each rule's source."""
