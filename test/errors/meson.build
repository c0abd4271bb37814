test('compile-errors', find_program('python3'),
  args: [files('check_messages.py'), meson.project_source_root(), cpp.cmd_array()], timeout: 600,
  priority: 1)  # it takes long, and keeps only one processor busy
