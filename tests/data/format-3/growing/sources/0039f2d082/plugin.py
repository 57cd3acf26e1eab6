import swingy_jax as sj


WIDTH = 40


def height(seen):
    return (seen[..., 5] - seen[..., 2]) // WIDTH


sj.register(height, 'height')
