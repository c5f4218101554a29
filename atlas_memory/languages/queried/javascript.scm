(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression) (generator_function)]) @function
(class_declaration name: (_) @name) @class
(variable_declarator name: (identifier) @name value: (class)) @class
(class_body (method_definition name: [(property_identifier) (private_property_identifier)] @name) @function)
(class_body (_ [(property_identifier) (private_property_identifier)] @name value: (arrow_function)) @function)

[(statement_block) (arrow_function) (for_statement) (for_in_statement) (catch_clause)] @block
[(function_expression) (generator_function) (method_definition) (class)] @detached

(variable_declarator name: (_) @local)
(formal_parameters) @local
(arrow_function parameter: (_) @local)
(function_expression name: (_) @local)
(catch_clause parameter: (_) @local)
(for_in_statement left: (_) @local)
(assignment_expression left: (identifier) @local)

(call_expression function: (identifier) @call)
(new_expression constructor: (identifier) @call)
(call_expression function: (member_expression object: (this) property: (_) @own_call))
