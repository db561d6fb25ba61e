"""From a test file to the checks it makes, whatever the language, the library and the layout."""
