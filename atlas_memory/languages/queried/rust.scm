(function_item name: (_) @name) @function
(trait_item body: (_ (function_signature_item name: (_) @name) @function))
(macro_definition name: (_) @name) @function
(struct_item name: (_) @name) @class
(enum_item name: (_) @name) @class
(union_item name: (_) @name) @class
(trait_item name: (_) @name) @class
(impl_item type: [(type_identifier) @name (generic_type type: (type_identifier) @name)]) @members
(mod_item name: (_) @name body: (_)) @namespace

[(block) (closure_expression) (match_arm) (for_expression) (function_signature_item)] @block
(impl_item) @detached

(_ pattern: (_) @local)
(closure_parameters) @local
(block (use_declaration) @local)

(call_expression function: [(identifier) @call (generic_function function: (identifier) @call)])
(call_expression function: (field_expression value: (self) field: (_) @own_call))
(call_expression function: (scoped_identifier path: (identifier) @_path name: (_) @own_call) (#eq? @_path "Self"))
