function love.conf(settings)
    settings.window.width = 320
    settings.window.height = 240
    settings.window.vsync = 0
    settings.modules.audio = false
    settings.modules.joystick = false
end
