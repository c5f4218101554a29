; What TypeScript adds to javascript.scm.
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(type_alias_declaration name: (_) @name) @class
(abstract_method_signature name: (property_identifier) @name) @function
(internal_module name: (identifier) @name) @module

[(function_signature) (method_signature) (function_type)] @block
(type_annotation) @type
